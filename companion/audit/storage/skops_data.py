"""Read a file that skops wrote as data, without building any object that it names.

Such a file is a zip archive of arrays and of ``schema.json``, a tree of nodes. Read in this way, it
means the same whichever version of scikit-learn is installed.
"""

import json
from typing import Any

import numpy as np

from companion.audit.storage import archive

TREE = "sklearn.tree._tree.Tree"
TREE_PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"


class SavedObject:
    """An object's attributes, and the full name of its class."""

    __slots__ = ("type_name", "__dict__")  # so that vars() gives the attributes alone

    def __init__(self, type_name: str, attributes: dict[str, Any]) -> None:
        self.type_name = type_name
        vars(self).update(attributes)


def type_name(value: Any) -> str:
    """The full name of the class of a live or a saved object."""
    if isinstance(value, SavedObject):
        return value.type_name
    return f"{type(value).__module__}.{type(value).__qualname__}"


class SkopsData:
    """The content of a skops file.

    Attributes
    ----------
    root : what was saved, with a `SavedObject` in place of each object
    objects : every one of those
    versions : of skops and scikit-learn, as far as the file tells
    """

    def __init__(self, content: bytes) -> None:
        self._members = archive.unzip(content)
        self.objects: list[SavedObject] = []
        self.versions: dict[str, str] = {}
        self.root = json.loads(self._members["schema.json"], object_hook=self._read)

    def _read(self, node: dict[str, Any]) -> Any:
        """What a node stands for. The nodes inside it have been read already."""
        if "_skops_version" in node:
            self.versions["skops"] = node["_skops_version"]
        match node.get("__loader__"):
            case None:
                return node
            case "JsonNode":
                return json.loads(node["content"])
            case "ListNode" | "DictNode":
                return node["content"]
            case "TupleNode":
                return tuple(node["content"])
            case "NdArrayNode" if node["type"] == "numpy":
                return archive.load_array(self._members[node["file"]])[()]  # 0-d gives a number
            case "NdArrayNode":
                return np.fromiter(node["content"], dtype=object)
            case _:
                return self._read_object(node)

    def _read_object(self, node: dict[str, Any]) -> SavedObject:
        name = f"{node['__module__']}.{node['__class__']}"
        state = node.get("content")
        attributes = state if isinstance(state, dict) else {}
        if "_sklearn_version" in attributes:
            self.versions["scikit-learn"] = str(attributes["_sklearn_version"])
        if name == TREE:
            attributes = _public_tree_attributes(attributes)
        self.objects.append(SavedObject(name, attributes))
        return self.objects[-1]


def _public_tree_attributes(state: dict[str, Any]) -> dict[str, Any]:
    """What a live tree shows of the table that it saves."""
    nodes = state["nodes"]
    return {
        "feature": nodes["feature"],
        "threshold": nodes["threshold"],
        "children_left": nodes["left_child"],
        "children_right": nodes["right_child"],
        "value": state["values"],
    }
