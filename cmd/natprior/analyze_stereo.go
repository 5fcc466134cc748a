package main

func stereoTopics() []topic { return nil }
