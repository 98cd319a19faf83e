from .programs import ranvier

ranvier()
