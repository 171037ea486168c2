"""What a string is: its words, its language, and how people type it. No torch."""
