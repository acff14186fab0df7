"""Tables from PostgreSQL's catalog.

SQLAlchemy's reflection leaves out what a faithful copy needs: types that it does not know, the
sizes behind domains, sequences named only in a default, partitions, triggers and rules.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from connectors.adapters.database import constraints, schema
from connectors.adapters.database.dialects.session import Session
from connectors.adapters.database.schema import Column, ForeignKey, Referrer, Table
from connectors.description import Kind

_TABLES = """
SELECT c.oid::bigint, c.relname, c.relkind = 'p', c.relhasrules OR EXISTS (
    SELECT FROM pg_trigger g WHERE NOT g.tgisinternal
    AND (g.tgrelid = c.oid OR g.tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid))))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = %s AND c.relkind IN ('r', 'p') AND NOT c.relispartition
AND NOT EXISTS (SELECT FROM pg_depend d
    WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
ORDER BY c.relname
"""
_COLUMNS = """
WITH RECURSIVE typed AS (
    SELECT attrelid, attnum, atttypid AS type, atttypmod AS modifier, attnotnull AS required,
        atthasdef AS filled
    FROM pg_attribute WHERE attrelid = ANY(%s::text[]::oid[]) AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT attrelid, attnum, typbasetype, typtypmod, required OR typnotnull,
        filled OR typdefault IS NOT NULL
    FROM typed JOIN pg_type ON oid = type WHERE typtype = 'd'
)
SELECT a.attrelid::bigint, a.attname, format_type(t.oid, modifier),
    t.typnamespace = 'pg_catalog'::regnamespace, t.typtype = 'e', required, a.attgenerated <> '',
    pg_get_expr(d.adbin, d.adrelid),
    CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)
    ELSE (SELECT min(s.seqrelid::regclass::text) FROM pg_depend p
        JOIN pg_sequence s ON s.seqrelid = p.refobjid AND p.refclassid = 'pg_class'::regclass
        WHERE p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid) END,
    filled OR a.attidentity <> '',
    ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
    ARRAY(SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k
        WHERE contype = 'c' AND conrelid = a.attrelid AND conkey = ARRAY[a.attnum])
FROM typed JOIN pg_attribute a USING (attrelid, attnum)
JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
ORDER BY a.attrelid, a.attnum
"""
_NAMES = """ARRAY(SELECT attname::text FROM unnest({numbers}) WITH ORDINALITY k (number, place)
    JOIN pg_attribute ON attrelid = {table} AND attnum = number ORDER BY place)"""
_KEYS = f"""
SELECT indrelid::bigint, indisprimary,
    {_NAMES.format(numbers="(indkey::int2[])[0:indnkeyatts - 1]", table="indrelid")}
FROM pg_index WHERE indrelid = ANY(%s::text[]::oid[])
AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL ORDER BY 3
"""
_FOREIGN_KEYS = f"""
SELECT n.nspname, c.relname, {_NAMES.format(numbers="conkey", table="conrelid")},
    p.relname, {_NAMES.format(numbers="confkey", table="confrelid")}
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_class p ON p.oid = confrelid
JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY(%s::text[]::oid[]) ORDER BY conname
"""
_TYPES: dict[str, tuple[Kind, Any]] = {
    "smallint": ("integer", ""),
    "integer": ("integer", ""),
    "bigint": ("integer", ""),
    "numeric": ("decimal", ""),
    "real": ("float", "single"),
    "double precision": ("float", ""),
    "boolean": ("boolean", ""),
    "bytea": ("bytes", ""),
    "text": ("text", ""),
    "character varying": ("text", ""),
    "character": ("text", "padded"),
    "json": ("text", "json"),
    "jsonb": ("text", "json"),
    "uuid": ("any", "uuid"),
    "date": ("date", ""),
    "time without time zone": ("time", ""),
    "time with time zone": ("time", "zoned"),
    "timestamp without time zone": ("datetime", ""),
    "timestamp with time zone": ("datetime", "zoned"),
}


def column_of(name: str, declared: str) -> Column:
    sizes = [int(size) for size in re.findall(r"(?<=[(,])-?\d+", declared)]
    kind, form = _TYPES.get(re.sub(r"\(.*\)|\[\]", "", declared), ("any", ""))
    column = Column(name, kind, declared, form, multiple=declared.endswith("[]"))
    if not sizes or kind == "any":
        return column
    if kind == "text":
        return replace(column, length=sizes[0])
    return replace(column, precision=sizes[0] if kind == "decimal" else None, scale=sizes[-1])


def reflect(session: Session, name: str) -> tuple[list[Table], dict[str, list[Referrer]]]:
    """A schema's tables, and the foreign keys of any schema that point at each."""
    found = session.run(_TABLES, [name])
    oids = [[str(row[0]) for row in found]]
    columns = defaultdict(list)
    for oid, *facts in session.run(_COLUMNS, oids):
        columns[oid].append(_column(*facts))
    tables = {
        oid: Table(table, schema.columns_by_name(columns[oid]), triggers=fires, partitioned=parts)
        for oid, table, parts, fires in found
    }
    for oid, primary, names in session.run(_KEYS, oids):
        if primary:
            tables[oid].key = tuple(names)
        else:
            tables[oid].unique.append(tuple(names))
    by_name = {table.name: table for table in tables.values()}
    referrers = defaultdict(list)
    for where, child, names, parent, referred in session.run(_FOREIGN_KEYS, oids):
        referrers[parent].append(Referrer(where, child, tuple(names), tuple(referred)))
        if where == name and child in by_name:
            by_name[child].foreign_keys.append(ForeignKey(tuple(names), parent, tuple(referred)))
    return list(tables.values()), referrers


def _column(
    name: str,
    declared: str,
    built_in: bool,
    enum: bool,
    required: bool,
    computed: bool,
    default: str | None,
    sequence: str | None,
    has_default: bool,
    labels: list[str],
    checks: list[str],
) -> Column:
    column = column_of(name, declared) if built_in else Column(name, "text" if enum else "any")
    numbered = bool(sequence) and column.kind in ("integer", "decimal")
    listed = (each for check in checks for each in constraints.allowed_in(check).values())
    return replace(
        column,
        has_default=has_default,
        default=default or "",
        allowed=next(listed, tuple(labels)),
        nullable=not required,
        computed=computed,
        automatic=numbered and column.kind == "integer",
        # A constant default makes no fresh values.
        generator=default if default and "(" in default and not computed else None,
        sequence=sequence if numbered else None,
    )
