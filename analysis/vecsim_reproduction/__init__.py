"""The results figures of both papers, and a verdict on each of their claims."""
