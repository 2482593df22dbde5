"""Did the critique help?"""
