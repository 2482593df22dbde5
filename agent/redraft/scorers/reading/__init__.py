"""Finding the words, the number or the choice that an answer gives."""
