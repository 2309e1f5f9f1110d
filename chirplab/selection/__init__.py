"""Do new ties prefer similar agents?"""
