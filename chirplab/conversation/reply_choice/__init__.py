"""Do agents answer posts that are like their own usual style?"""
