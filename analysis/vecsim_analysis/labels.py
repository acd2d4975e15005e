"""How policies are named in tables and figures."""


def policy_label(policy: str, oracle: bool) -> str:
    return f"{policy} (oracle)" if oracle else policy
