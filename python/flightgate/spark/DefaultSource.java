package flightgate;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownFilters;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.execution.datasources.v2.python.PythonDataSourceV2;
import org.apache.spark.sql.execution.datasources.v2.python.PythonScanBuilder;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * Gives each scan a Python data source of its own.
 *
 * <p>Spark shares one among all scans of a loaded DataFrame, so each of them reads with the filters
 * that were pushed last, and loses rows. Spark also prunes no columns for Python sources.
 *
 * <p>Janino compiles this file, so it has no generics or lambdas.
 */
public class DefaultSource implements TableProvider {
  static final String WHOLE = "flightgate_whole";
  static final String FILTERED = "flightgate_filtered";

  static PythonDataSourceV2 pythonSource(String name) {
    PythonDataSourceV2 source = new PythonDataSourceV2();
    source.setShortName(name);
    return source;
  }

  public StructType inferSchema(CaseInsensitiveStringMap options) {
    return pythonSource(WHOLE).inferSchema(options);
  }

  public boolean supportsExternalMetadata() {
    return true;
  }

  public Table getTable(StructType schema, Transform[] partitioning, Map properties) {
    return new Relation(schema);
  }

  static class Relation implements SupportsRead {
    private final StructType schema;

    Relation(StructType schema) {
      this.schema = schema;
    }

    public String name() {
      return "flightgate";
    }

    public StructType schema() {
      return schema;
    }

    public Set capabilities() {
      return Collections.singleton(TableCapability.BATCH_READ);
    }

    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      return new Builder(schema, options);
    }
  }

  static class Builder implements SupportsPushDownFilters, SupportsPushDownRequiredColumns {
    private final CaseInsensitiveStringMap options;
    private StructType schema;
    private Filter[] filters = new Filter[0];

    Builder(StructType schema, CaseInsensitiveStringMap options) {
      this.schema = schema;
      this.options = options;
    }

    // Python is asked only once the columns are known, so Spark has to keep every filter.
    public Filter[] pushFilters(Filter[] offered) {
      filters = offered;
      return offered;
    }

    public Filter[] pushedFilters() {
      return filters;
    }

    // Keeps structs whole, and one column for a count.
    public void pruneColumns(StructType required) {
      List kept = new ArrayList();
      for (String name : required.fieldNames()) {
        kept.add(schema.apply(name));
      }
      if (kept.isEmpty()) {
        kept.add(narrowest());
      }
      schema = new StructType((StructField[]) kept.toArray(new StructField[0]));
    }

    private StructField narrowest() {
      StructField found = schema.fields()[0];
      for (StructField field : schema.fields()) {
        if (field.dataType().defaultSize() < found.dataType().defaultSize()) {
          found = field;
        }
      }
      return found;
    }

    public Scan build() {
      // With the setting off, Spark refuses a source that can take filters.
      String name = filters.length > 0 && SQLConf.get().pythonFilterPushDown() ? FILTERED : WHOLE;
      PythonScanBuilder python =
          new PythonScanBuilder(pythonSource(name), name, unscaled(schema, filters), options);
      python.pushFilters(filters);
      return new Relabelled(python.build(), schema);
    }
  }

  /**
   * Asks Python for small decimals as their unscaled longs, because Spark reads each Arrow decimal
   * through a BigDecimal. Python's rows arrive as UnsafeRows, which store the two alike.
   * Filtered columns keep their type, as Spark encodes a filter's values by it.
   */
  static StructType unscaled(StructType schema, Filter[] filters) {
    Set filtered = new HashSet();
    for (Filter filter : filters) {
      for (String[] path : filter.v2references()) {
        filtered.add(path[0]);
      }
    }
    StructType sent = new StructType();
    for (StructField field : schema.fields()) {
      DataType type = field.dataType();
      boolean small = type instanceof DecimalType && ((DecimalType) type).precision() <= 18;
      if (small && !filtered.contains(field.name())) {
        long[] digits = {((DecimalType) type).precision(), ((DecimalType) type).scale()};
        Metadata real = new MetadataBuilder().putLongArray("flightgate.decimal", digits).build();
        sent = sent.add(field.name(), DataTypes.LongType, field.nullable(), real);
      } else {
        sent = sent.add(field);
      }
    }
    return sent;
  }

  static class Relabelled implements Scan {
    private final Scan python;
    private final StructType schema;

    Relabelled(Scan python, StructType schema) {
      this.python = python;
      this.schema = schema;
    }

    public StructType readSchema() {
      return schema;
    }

    public Batch toBatch() {
      return python.toBatch();
    }

    public String description() {
      return python.description();
    }

    public CustomMetric[] supportedCustomMetrics() {
      return python.supportedCustomMetrics();
    }
  }
}
