"""Does a reply move towards the post that it answers?"""
