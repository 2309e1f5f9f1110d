"""Do agents move towards those they follow?"""
