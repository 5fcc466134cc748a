package main

func featureTopics() []topic { return nil }
