"""The fingerprint index on disk: a log-structured merge tree of inverted files.

It is a cache of the journal and the file store, shared by the processes of one machine.
"""
