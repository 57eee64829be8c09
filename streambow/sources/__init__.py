"""Where do the messages come from?"""
