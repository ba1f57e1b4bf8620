"""Ids and names stay text on every road: tables, commands, sync, events, MQTT, exports and backups."""

import csv
import io
import json

from PIL import Image

from tests.hub.site import Site
from tests.mosquitto import eventually
from tests.recognition import rois

PEOPLE = {
    "007": "Zoë Núñez",
    "7": "0042",
    "a/b#c+d": "#1 / C++",
    "=1+1": "=SUM(A1)",
    'O\'Brien, "Pat"': "'); DROP TABLE people;--",
    "é😀 [red]<b>%s": "[bold]{0}\\n",
    "-1e3": "+44 @home",
    "null": "None",
}


def test_awkward_ids_and_names_survive_everywhere(tmp_path):
    (probes := tmp_path / "probes").mkdir()
    with (tmp_path / "people.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["person", "name", "path", "doors"])
        for hand, (person, name) in enumerate(PEOPLE.items()):
            Image.fromarray(rois.roi(rois.palm(hand, 0)).pixels).save(probes / f"{hand}.png")
            table.writerow([person, name, f"probes/{hand}.png", "all"])
    (passphrase := tmp_path / "passphrase").write_text("='é #/+ 007\r\n", encoding="utf-8")

    with Site(tmp_path) as site:

        def listed(state):
            return {line["person"]: line["name"] for line in site.lines(state, "list")}

        site.do("hub", "enroll", "--roi", "--csv", tmp_path / "people.csv")
        assert listed("hub") == PEOPLE
        assert sorted(line.split("\t")[:2] for line in site.do("hub", "list").stdout.splitlines()) == sorted(
            map(list, PEOPLE.items())
        )
        assert [line["person"] for line in site.lines("hub", "identify", "--roi", *sorted(probes.iterdir()))] == [
            *PEOPLE
        ]

        site.start_broker()
        site.serve()
        watcher = site.client("hub", "watcher-client.pem")
        site.pair("007")
        site.do("007", "run", "--roi", "--replay", probes)
        assert listed("007") == PEOPLE

        def published():
            events = [json.loads(message.payload) for message in watcher.inbox if message.topic == "palmgate/007/log"]
            return [event["person"] for event in events if event["event_type"] == "accept"]

        eventually(lambda: published() == [*PEOPLE])
        eventually(lambda: len(site.lines("hub", "events", "--type", "accept")) == len(PEOPLE))
        for person in PEOPLE:
            (event,) = site.lines("hub", "events", "--type", "accept", f"--person={person}")
            assert (event["person"], event["terminal"]) == (person, "007")

        exported = site.do("hub", "events", "--type", "accept", "--csv").stdout
        assert not [cell for row in csv.reader(io.StringIO(exported)) for cell in row if cell[:1] in tuple("=+-@")]
        (tmp_path / "export.csv").write_text(exported, encoding="utf-8")
        again = site.lines("hub", "rules", "--dry-run", "--csv", tmp_path / "export.csv")
        assert {line["person"]: line["name"] for line in again} == PEOPLE

        site.do("hub", "backup", tmp_path / "backup", "--passphrase-file", passphrase)
        site.do("copy", "restore", tmp_path / "backup", "--passphrase-file", passphrase)
        assert listed("copy") == PEOPLE
        assert [event["person"] for event in site.lines("copy", "events", "--type", "accept")] == [*PEOPLE]

        left = dict(PEOPLE)
        for person in [person for person in PEOPLE if not person.startswith("-")]:
            site.do("hub", "suspend", person)
            site.do("hub", "remove", person)
            del left[person]
            assert listed("hub") == left
