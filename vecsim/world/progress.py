"""How a run reports its progress. It is left uncompiled, so that a progress bar can extend it."""


class ProgressReporter:
    """Where a run says how far it has come. This one tells nobody."""

    def simulated(self, share: float) -> None:
        pass

    def policy(self, share: float) -> None:
        pass
