from redraft.core.records import Variant
from redraft.runs.colours import variant_colours
from support.sample_runs import direct_run, saved


def test_a_variant_keeps_its_colour_whatever_it_is_shown_with(project):
    names = [f"v{number}" for number in range(25)]
    for name in names:
        saved(project, direct_run(variant=Variant(name=name)))
    colours = variant_colours(project, names)
    assert len(set(colours.values())) == 25
    assert variant_colours(project, ["v24", "v3"]) == {"v24": colours["v24"], "v3": colours["v3"]}
    old, new, unrun = variant_colours(project, ["v3@1", "v3@2", "unrun"]).values()
    assert old == colours["v3"] and len({new, unrun} - set(colours.values())) == 2
