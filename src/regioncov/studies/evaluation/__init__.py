"""`evaluate`: how well do the searches find labelled objects?"""
