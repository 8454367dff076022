package io.icekeel.support

import scala.util.Using

import io.icekeel.dev.DeleteFiles
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.iceberg.{DataFile, DataFiles, FileFormat, StructLike, Table, TableProperties, UpdateSchema}
import org.apache.iceberg.common.DynMethods
import org.apache.iceberg.expressions.Literal
import org.apache.iceberg.mapping.{MappingUtil, NameMappingParser}
import org.apache.iceberg.shaded.org.apache.parquet.{hadoop => shaded}
import org.apache.iceberg.types.Type
import org.apache.parquet.hadoop.ParquetFileReader
import org.apache.parquet.hadoop.metadata.ParquetMetadata
import org.apache.parquet.hadoop.util.HadoopInputFile
import org.apache.spark.SPARK_VERSION

/** Rows and files for tests. */
object Data {

  /** Table properties that give a few thousand rows many row groups and pages. */
  val SmallGroups: Seq[(String, Any)] = Seq(
    "write.parquet.row-group-size-bytes" -> 4096,
    "write.parquet.page-row-limit" -> 50,
    "write.parquet.row-group-check-min-record-count" -> 10)

  /** Every primitive type that Spark can create, with nulls, extremes, and few and many distinct values. */
  def primitives(rows: Int): String = {
    val columns = Seq(
      "bool" -> "id % 3 = 0",
      "tiny" -> s"${narrow("tinyint")}(id % 256 - 128)",
      "small" -> s"${narrow("smallint")}(id % 60000 - 30000)",
      "i" -> "CASE id WHEN 1 THEN -2147483648 WHEN 2 THEN 2147483647 ELSE hash(id) END",
      "l" -> "CASE id WHEN 1 THEN -9223372036854775808 WHEN 2 THEN 9223372036854775807 ELSE xxhash64(id % 50) END",
      "f" -> "CASE id % 97 WHEN 1 THEN float('NaN') WHEN 2 THEN float('-0.0') WHEN 3 THEN float('-inf') ELSE float(id / 7) END",
      // Spark 3.5 garbles a CASE that has both zeros as literals.
      "d" -> "CASE id % 89 WHEN 1 THEN double('-0.0') WHEN 2 THEN id * 0D WHEN 3 THEN 1e300 ELSE id % 10 * 1.5D END",
      "d9" -> "cast(hash(id) % 1000000000 / 100 AS decimal(9, 2))",
      "d18" -> "cast(xxhash64(id) % 100000000000000 AS decimal(18, 4))",
      "d19" -> "cast(xxhash64(id % 9) AS decimal(19, 0))",
      "d38" -> "cast(concat(xxhash64(id), '123456789.0123456789') AS decimal(38, 10))",
      "day" -> "CASE id WHEN 1 THEN DATE '0001-01-01' WHEN 2 THEN DATE '9999-12-31' ELSE date_add(DATE '1965-01-01', int(id)) END",
      "ts" -> "timestamp_micros(xxhash64(id) % 60000000000000000)",
      "ntz" -> "cast(timestamp_micros(id * 999999 - 5000000) AS timestamp_ntz)",
      "few" -> "element_at(array('', 'a', 'twelve bytes', 'thirteen byte', '雪🙂', repeat('long ', 30)), int(id % 6) + 1)",
      "many" -> "concat(md5(string(id)), repeat('é', int(id % 40)))",
      "bin" -> "unhex(substr(sha1(string(id)), 1, int(id % 21) * 2))",
      "nothing" -> "cast(NULL AS string)"
    )
    val nullable = columns.zipWithIndex.map { case ((name, value), n) =>
      s"if(id > 3 AND (id + $n) % 11 = 0, NULL, $value) AS $name"
    }
    s"SELECT id, ${nullable.mkString(", ")} FROM range(0, $rows, 1, 1)"
  }

  val Nested =
    """SELECT id,
      |  if(id % 5 = 0, NULL, named_struct('a', int(id), 'b', if(id % 3 = 0, NULL, string(id)),
      |    'c', named_struct('x', float(id), 'y', cast(id AS decimal(30, 2)), 'z', cast(timestamp_seconds(id) AS timestamp_ntz)))) AS s,
      |  if(id % 7 = 0, NULL, transform(slice(sequence(0, 9), 1, int(id % 4)), n -> if(n = 1, NULL, named_struct('a', n, 'b', n * 2)))) AS l,
      |  if(id % 6 = 0, NULL, map_from_arrays(slice(array('p', 'q', 'a longer key than twelve'), 1, int(id % 4)),
      |    slice(array(named_struct('a', 1, 'b', int(id)), NULL, named_struct('a', NULL, 'b', 3)), 1, int(id % 4)))) AS m,
      |  array(map(named_struct('k', id % 2 = 0), array(array(id, NULL), array(), NULL)), map()) AS deep
      |FROM range(0, 2000, 1, 1)""".stripMargin

  /** On Spark 3.4, iceberg-java cannot create a table from bytes or shorts. */
  private def narrow(ty: String): String = if (SPARK_VERSION >= "3.5") ty else "int"

  def footer(location: String): ParquetMetadata =
    Using.resource(ParquetFileReader.open(HadoopInputFile.fromPath(new Path(location), new Configuration)))(
      _.getFooter)

  /** By Iceberg's own parquet-java, since that of Spark 4.0 cannot parse a footer that has a variant. */
  def schemaOf(location: String): String = {
    val file = shaded.util.HadoopInputFile.fromPath(new Path(location), new Configuration)
    Using.resource(shaded.ParquetFileReader.open(file))(_.getFileMetaData.getSchema.toString)
  }

  def writerOf(location: String): String = footer(location).getFileMetaData.getCreatedBy.takeWhile(_ != ' ')

  def mapNames(table: Table): Unit = table.updateProperties
    .set(TableProperties.DEFAULT_NAME_MAPPING, NameMappingParser.toJson(MappingUtil.create(table.schema)))
    .commit()

  /** By name, since Iceberg has defaults only from 1.9 on. */
  def addWithDefault(
      update: UpdateSchema,
      parent: String,
      name: String,
      ty: Type,
      value: Literal[_],
      isRequired: Boolean = false): UpdateSchema =
    DynMethods
      .builder(if (isRequired) "addRequiredColumn" else "addColumn")
      .impl(classOf[UpdateSchema], classOf[String], classOf[String], classOf[Type], classOf[Literal[_]])
      .build(update)
      .invoke[UpdateSchema](parent, name, ty, value)

  /** Adds a file as it is, with no metrics. */
  def register(
      table: Table,
      location: String,
      rows: Long,
      size: Option[Long] = None,
      partition: StructLike = null): Unit = {
    val file = DataFiles
      .builder(table.spec)
      .withPath(location)
      .withFormat(FileFormat.PARQUET)
      .withPartition(partition)
      .withRecordCount(rows)
      .withFileSizeInBytes(size.getOrElse(table.io.newInputFile(location).getLength))
    table.newFastAppend.appendFile(file.build).commit()
  }

  /** A data file from Iceberg's generic writer, which needs no Spark job. */
  def dataFile(table: Table, rows: Seq[Seq[Any]]): DataFile = {
    val file = DeleteFiles.newFile(table, FileFormat.PARQUET)
    val writer = DeleteFiles.writers(table).newDataWriter(file, table.spec, null)
    Using.resource(writer)(open =>
      rows.foreach(row => open.write(DeleteFiles.record(table.schema.asStruct, row))))
    writer.toDataFile
  }

  def bytesOf(table: Table, location: String): Array[Byte] =
    Using.resource(table.io.newInputFile(location).newStream)(_.readAllBytes)

  def overwrite(table: Table, location: String, bytes: Array[Byte]): Unit =
    Using.resource(table.io.newOutputFile(location).createOrOverwrite)(_.write(bytes))
}
