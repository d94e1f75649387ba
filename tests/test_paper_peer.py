from benchmarks.peers.paper import MAX_VIEWS, PaperModel, PaperRecognizer
from nextview import View
from nextview.render.parts import random_part
from nextview.rigs.loop import steps
from nextview.rigs.virtual import VirtualRig, photographed


def test_it_names_what_it_is_sure_of_and_abstains_between_copies():
    meshes = {"one": random_part(1), "copy": random_part(1), "other": random_part(2)}
    subjects = [photographed(mesh, label, 30, size=96) for label, mesh in meshes.items()]
    model = PaperModel([photo for each in subjects for photo in each.photos()], framed=False)

    def verdict(label):
        rig = VirtualRig(meshes[label], azimuth=31, size=96)
        return list(steps(PaperRecognizer(model, None), rig, View(0, 25)))[-1].result

    assert verdict("other").label == "other"
    unsure = verdict("one")
    assert (unsure.status, unsure.label, unsure.views) == ("ambiguous", None, MAX_VIEWS)
