package io.icekeel.gate

import java.util.Locale

import scala.collection.compat._

import io.icekeel.iceberg.Facts

/** What the table and its files hold. */
object TableRules {
  val Parquet: String = "PARQUET"

  val EnabledProperty: String = "icekeel.enabled"

  val TableDisabled: Rule[Subject[Facts]] = Rule(
    "table-disabled",
    s"The table's property `$EnabledProperty` is set to anything but `true`. No other rule is then tried, and " +
      "strict mode lets this pass."
  ) {
    _.facts.table.properties.get(EnabledProperty).filterNot(_.trim.equalsIgnoreCase("true")).map { value =>
      s"the table's property $EnabledProperty is '${value.take(20)}', so unset it to use Icekeel"
    }
  }

  val MetadataTable: Rule[Subject[Facts]] = Rule(
    "metadata-table",
    "The table is a metadata table, such as `files` or `position_deletes`. Strict mode lets this pass.") {
    subject =>
      Option.when(subject.facts.table.isMetadataTable)(
        s"${subject.facts.table.name} is a metadata table, which iceberg-java serves, so there is nothing to change")
  }

  val FileFormat: Rule[Subject[Facts]] =
    Rule("file-format", "A data file is ORC or Avro. Delete files in those formats do not count.") {
      subject =>
        val others = (subject.facts.dataFormats - Parquet).toSeq.sorted.map(_.toLowerCase(Locale.ROOT))
        Option.when(others.nonEmpty)(
          s"there are ${others.mkString(" and ")} data files to ${subject.verb}, so set write.format.default=parquet " +
            "and rewrite any older files")
    }

  val ColumnType: Rule[Subject[Facts]] = Rule(
    "column-type",
    "A column is nested more than 60 deep. In a write, also a list, map or whole struct of the unknown type, " +
      "or a column whose values Spark holds as another type."
  ) { subject =>
    val columns = subject.facts.unsupportedColumns
    val named =
      columns.take(5).mkString(", ") + (if (columns.size > 5) s" and ${columns.size - 5} more" else "")
    Option.when(columns.nonEmpty)(
      s"Icekeel cannot ${subject.verb} the type of $named, so leave that out or let iceberg-java ${subject.verb} it")
  }

  val TableEncryption: Rule[Subject[Facts]] =
    Rule("table-encryption", "The table uses Iceberg's own encryption.") { subject =>
      Option.when(subject.facts.table.isEncrypted)(
        s"the table is encrypted and only iceberg-java holds its keys, so let iceberg-java ${subject.verb} it")
    }

  val all: Seq[Rule[Subject[Facts]]] = Seq(MetadataTable, FileFormat, ColumnType, TableEncryption)
}
