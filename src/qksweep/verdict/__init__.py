"""Does a quantum kernel beat the classical rivals on this data?"""
