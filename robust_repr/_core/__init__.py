"""What every other package stands on. It knows nothing of text or models.

messages, pages     notes, warnings and HTML for users
output, folders     writing files and folders whole or not at all
checks, downloads   input from users and from the network
functions           users' own functions
eight_bits          matrices as 8-bit whole numbers
taps                tells a fused layer that a penalty is watching inside it
"""
