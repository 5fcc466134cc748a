package main

func spaceTimeTopics() []topic { return nil }
