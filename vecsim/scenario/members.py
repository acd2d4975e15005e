"""How many members a group has, and their names."""

from vecsim.errors import SettingError
from vecsim.scenario.geography import Geography
from vecsim.scenario.nodes import NodeGroup
from vecsim.scenario.places import Points, Sites


def member_count(name: str, group: NodeGroup, geography: Geography) -> int | None:
    """None for a single node. A list of places gives the count unless the group has one."""
    match group.position:
        case Points(points=points):
            places = len(points)
        case Sites():
            places = len(geography.sites[name])
        case _:
            return group.count
    if (group.count or 0) > places:
        raise SettingError(
            f"nodes.{name}.count", f"is over the {places} places given. Lower it, or remove it."
        )
    return places if group.count is None else group.count


def member_names(name: str, count: int | None) -> list[str]:
    return [name] if count is None else [f"{name}-{number}" for number in range(1, count + 1)]
