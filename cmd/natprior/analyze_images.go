package main

func imageTopics() []topic { return nil }
