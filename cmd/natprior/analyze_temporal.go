package main

func temporalTopics() []topic { return nil }
