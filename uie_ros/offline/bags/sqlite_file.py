"""ROS 2 sqlite3 files. The output takes the input's own tables, so it has the same schema version."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from uie_ros.errors import InputError, UieError
from uie_ros.offline.bags.storage import Record, Topic

_MESSAGES = "SELECT topic_id, timestamp, data FROM messages"


class SqliteFile:
    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.damage = ""
        try:
            self._with_journal_mergedd = _with_journal_merged(path, scratch)
            with self._connect() as database:
                self._schema = database.execute(
                    "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'"
                    " AND (sql LIKE 'CREATE TABLE %' OR sql LIKE 'CREATE INDEX %')"
                ).fetchall()
                self._tables = {
                    name: _read_table(database, name)
                    for kind, name, _ in self._schema
                    if kind == "table" and name != "messages"
                }
            with closing(sqlite3.connect(":memory:")) as trial:  # finds a damaged schema before any work
                self._copy_tables(trial)
                trial.execute(_MESSAGES)
            self._topics = {row["id"]: _topic(row) for row in self._tables["topics"]}
        except (sqlite3.Error, KeyError, ValueError) as error:
            raise InputError(f"{path} is no readable ROS 2 bag ({error}); try sqlite3's `.recover` on it") from error
        self.topics = list(self._topics.values())
        self.counts = Counter(self._topics[row[0]].name for row in self._rows("SELECT topic_id FROM messages"))
        self.embedded_metadata = next((row["metadata"] for row in self._tables.get("metadata", [])[::-1]), "")

    def first(self, topic: Topic) -> Record | None:
        return next(self._records(f"{_MESSAGES} WHERE topic_id = ? LIMIT 1", topic.id), None)

    def records(self) -> Iterator[Record]:
        return self._records(f"{_MESSAGES} ORDER BY id")

    def rewrite(self, target: Path, records: Iterable[Record], update: Callable[[str], str]) -> None:
        try:
            with closing(sqlite3.connect(target)) as database:
                # An unfinished output is thrown away whole, so it needs no journal.
                database.executescript("PRAGMA page_size=32768; PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF")
                self._copy_tables(database)
                ids = {topic: topic.id for topic in self.topics}
                for record in records:
                    if record.topic not in ids:
                        ids[record.topic] = self._add_topic(database, record.topic)
                    database.execute(
                        "INSERT INTO messages (topic_id, timestamp, data) VALUES (?, ?, ?)",
                        (ids[record.topic], record.time, record.data),
                    )
                if self.embedded_metadata:
                    database.execute("UPDATE metadata SET metadata = ?", (update(self.embedded_metadata),))
                database.commit()
        except sqlite3.Error as error:
            raise UieError(f"cannot write {target.name}: {error}") from error

    def _connect(self) -> closing[sqlite3.Connection]:
        # Immutable: SQLite leaves no lock or journal files beside the input.
        database = sqlite3.connect(f"{self._with_journal_mergedd.resolve().as_uri()}?immutable=1", uri=True)
        database.execute("PRAGMA writable_schema=ON")  # lets a file that is cut short be opened
        return closing(database)

    def _rows(self, query: str, *values: Any) -> Iterator[Any]:
        """Rows that begin with a topic's id, up to the first one that cannot be read."""
        with self._connect() as database:
            try:
                for row in database.execute(query, values):
                    if row[0] not in self._topics or not all(map(isinstance, row, (int, int, bytes))):
                        raise sqlite3.DatabaseError("a message is incomplete")
                    yield row
            except sqlite3.DatabaseError as error:
                self.damage = f"it is cut short or damaged ({error})"

    def _records(self, query: str, *values: Any) -> Iterator[Record]:
        for topic_id, time, data in self._rows(query, *values):
            yield Record(self._topics[topic_id], time, data, self.path)

    def _copy_tables(self, database: sqlite3.Connection) -> None:
        for _, name, statement in self._schema:
            database.execute(statement)
            for row in self._tables.get(name, []):
                _insert(database, name, row)

    def _add_topic(self, database: sqlite3.Connection, topic: Topic) -> int | None:
        known = "SELECT 1 FROM message_definitions WHERE topic_type = ?"
        if "message_definitions" in self._tables and not database.execute(known, (topic.type,)).fetchone():
            definition = {
                "topic_type": topic.type,
                "encoding": "ros2msg",
                "encoded_message_definition": topic.definition,
                "type_description_hash": topic.type_hash,
            }
            _insert(database, "message_definitions", definition)
        row = {
            "name": topic.name,
            "type": topic.type,
            "serialization_format": topic.serialization,
            "offered_qos_profiles": topic.qos,
            "type_description_hash": topic.type_hash,
        }
        columns = self._tables["topics"][0].keys()  # older schemas lack the last two
        return _insert(database, "topics", {key: value for key, value in row.items() if key in columns})


def _with_journal_merged(path: Path, scratch: Path) -> Path:
    """The file itself or, if its recorder died with messages still in a journal, a copy with them merged."""
    journals = [Path(f"{path}{ending}") for ending in ("-wal", "-journal")]
    pending = [journal for journal in journals if journal.is_file() and journal.stat().st_size]
    if not pending:
        return path
    folder = Path(mkdtemp(dir=scratch))
    for file in (path, *pending):
        shutil.copyfile(file, folder / file.name)
    with closing(sqlite3.connect(folder / path.name)) as database:
        database.execute("PRAGMA journal_mode=DELETE")
    return folder / path.name


def _topic(row: dict[str, Any]) -> Topic:
    qos, type_hash = row.get("offered_qos_profiles", ""), row.get("type_description_hash", "")
    return Topic(row["name"], row["type"], row["serialization_format"], qos, type_hash, id=row["id"])


def _read_table(database: sqlite3.Connection, table: str) -> list[dict[str, Any]]:
    cursor = database.execute(f"SELECT * FROM {_quote(table)}")
    columns = [column[0] for column in cursor.description]
    return [dict(zip(columns, row, strict=True)) for row in cursor]


def _insert(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> int | None:
    columns, marks = ", ".join(map(_quote, row)), ", ".join("?" * len(row))
    return database.execute(f"INSERT INTO {_quote(table)} ({columns}) VALUES ({marks})", [*row.values()]).lastrowid


def _quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'
