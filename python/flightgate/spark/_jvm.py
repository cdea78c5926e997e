"""Loading DefaultSource.java into Spark's driver, with the compiler that Spark carries."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession


def _application_loader(jvm: Any) -> Any:
    """Return the extensible class loader that all the driver's threads share, if any."""
    extensible = jvm.java.lang.Class.forName("org.apache.spark.util.MutableURLClassLoader")
    found, loader = None, jvm.java.lang.Thread.currentThread().getContextClassLoader()
    while loader is not None:
        if extensible.isInstance(loader):
            found = loader
        loader = loader.getParent()
    return found


def load_provider(spark: SparkSession, folder: Path) -> bool:
    """Make `flightgate.DefaultSource` loadable from `folder`, and say whether that was possible."""
    jvm: Any = spark.sparkContext._jvm
    if (loader := _application_loader(jvm)) is None:
        return False
    compiler = jvm.org.codehaus.janino.SimpleCompiler()
    compiler.setParentClassLoader(loader)
    compiler.cook(files(__package__).joinpath("DefaultSource.java").read_text())
    for name, code in compiler.getBytecodes().items():
        file = folder / f"{name.replace('.', '/')}.class"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(code)
    loader.addURL(jvm.java.io.File(str(folder)).toURI().toURL())
    return True
