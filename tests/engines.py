"""Runs a query over an Arrow table on each database, and an ONNX file on onnxruntime."""

import os
import sqlite3
import sys
from contextlib import closing
from datetime import date, datetime, time

import duckdb
import psycopg
import pyarrow as pa
import pymysql
import pytest


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def on_sqlite(table, query):
    """Text columns ignore case here, and times are ISO text."""
    names = [quoted(field.name) + " COLLATE NOCASE" for field in table.schema]
    rows = [
        [str(cell) if isinstance(cell, date | time) else cell for cell in row.values()]
        for row in table.to_pylist()
    ]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({', '.join(names)})")
        database.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(names))})", rows)
        return database.execute(query).fetchall()


def on_duckdb(table, query):
    with duckdb.connect() as database:
        database.execute("SET default_collation = 'nocase'; SET TimeZone = 'Asia/Tokyo'")
        database.register("source", table)
        database.execute("CREATE TABLE data AS FROM source")
        columns = database.sql(query).to_arrow_table().columns
        return list(zip(*(column.to_pylist() for column in columns), strict=True))


def postgres_type(arrow_type):
    if pa.types.is_timestamp(arrow_type):
        return "timestamptz" if arrow_type.tz else "timestamp"
    types = {"double": "float8", "float": "real", "int64": "bigint", "bool": "boolean"}
    types |= {"date32[day]": "date", "time64[us]": "time", "duration[us]": "interval"}
    return types.get(str(arrow_type), "text")


def on_postgres(table, query):
    names = [f"{quoted(field.name)} {postgres_type(field.type)}" for field in table.schema]
    with psycopg.connect(os.environ["PRUNUS_TEST_POSTGRES"]) as database:
        database.execute("SET jit = off; SET TimeZone = 'Asia/Tokyo'")
        database.execute(f"CREATE TEMPORARY TABLE data ({', '.join(names)})")
        with database.cursor().copy("COPY data FROM STDIN") as copy:
            for row in table.to_pylist():
                copy.write_row(list(row.values()))
        return database.execute(query).fetchall()


def mysql_column(field):
    types = {"double": "DOUBLE", "float": "FLOAT", "int64": "BIGINT", "bool": "BOOLEAN"}
    types |= {"date32[day]": "DATE", "time64[us]": "TIME(6)", "timestamp[us]": "DATETIME(6)"}
    return f"`{field.name.replace('`', '``')}` {types.get(str(field.type), 'TEXT')}"


def mysql_cell(cell):
    """MySQL has no NaN and no infinity, and no type for the instants before 1970."""
    if isinstance(cell, float):
        return None if cell != cell else min(max(cell, -sys.float_info.max), sys.float_info.max)
    return str(cell) if isinstance(cell, datetime) and cell.tzinfo else cell


def connect_to_mysql():
    socket, zone = os.environ["PRUNUS_TEST_MYSQL"], "SET time_zone = '+09:00'"
    return pymysql.connect(unix_socket=socket, user="root", database="prunus", init_command=zone)


def on_mysql(table, query):
    rows = [[i, *map(mysql_cell, row.values())] for i, row in enumerate(table.to_pylist())]
    columns = ["place INT PRIMARY KEY", *map(mysql_column, table.schema)]
    with connect_to_mysql() as database, database.cursor() as cursor:
        cursor.execute(f"CREATE TEMPORARY TABLE data ({', '.join(columns)})")
        cursor.executemany(f"INSERT INTO data VALUES ({', '.join(['%s'] * len(columns))})", rows)
        cursor.execute(query)
        return [row[1:] for row in sorted(cursor.fetchall())]


def on_server(dialect):
    variable = f"PRUNUS_TEST_{dialect.upper()}"
    skip = pytest.mark.skipif(variable not in os.environ, reason=f"{variable} names no server")
    return pytest.param(dialect, marks=skip)


ENGINES = {"sqlite": on_sqlite, "duckdb": on_duckdb, "postgres": on_postgres, "mysql": on_mysql}
DIALECTS = ("sqlite", "duckdb", on_server("postgres"), on_server("mysql"))


def onnx_session(path):
    onnxruntime = pytest.importorskip("onnxruntime")  # it has no wheel for some platforms
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def served_leaves(model, table, engine, folder):
    """The leaves that a database or, for "onnx", onnxruntime gives the rows."""
    if engine != "onnx":
        rows = ENGINES[engine](table, model.to_sql("data", engine))
        return [row[table.num_columns] for row in rows]
    model.to_onnx(folder / "tree.onnx")
    return onnx_session(folder / "tree.onnx").run(["leaf"], model.onnx_inputs(table))[0].tolist()
