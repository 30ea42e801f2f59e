"""`study`: which features and distance hold up under which change?"""
