"""Flags and messages. Heavy imports wait until the flags have been checked."""
