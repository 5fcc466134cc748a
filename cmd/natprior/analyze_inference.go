package main

func inferenceTopics() []topic { return nil }
