"""Learning, applying and repairing the recipe that turns a site into a table. No I/O."""

from sitewalk.recipes.learning import Learned, learn
from sitewalk.recipes.recipe import Field, Part, Recipe, UnsureError, dumps, loads
from sitewalk.recipes.records import Record, apply, join
from sitewalk.recipes.repairs import Repaired, needs_repair, repair
from sitewalk.recipes.sampling import wanted_samples

__all__ = [
    "Field",
    "Learned",
    "Part",
    "Recipe",
    "Record",
    "Repaired",
    "UnsureError",
    "apply",
    "dumps",
    "join",
    "learn",
    "loads",
    "needs_repair",
    "repair",
    "wanted_samples",
]
