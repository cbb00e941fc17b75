"""Utilities that every other package uses. They are independent of text and of models.

messages, pages     notes, warnings and HTML for users
output, folders     atomic writing of files and folders
checks, downloads   validation of users' input, and downloads
functions           loading, hashing and pickling users' functions
eight_bits          quantising matrices to int8
taps                tells a fused layer that a penalty needs the output of one of its sublayers
"""
