package io.icekeel.gate

import io.icekeel.bridge.Library
import io.icekeel.iceberg.{Facts, WriteFacts}
import io.icekeel.plan.{HadoopSettings, Origin, WriteProperties}
import io.icekeel.proto.HdfsCluster
import org.apache.hadoop.conf.Configuration

/** A scan or a write, with what several rules work out from its facts. */
class Subject[+F <: Facts](val facts: F, catalog: Map[String, String], val library: Library) {
  def isWrite: Boolean = facts.isInstanceOf[WriteFacts]

  def verb: String = if (isWrite) "write" else "read"

  /** Under another `FileIO` the defaults still tell a path's scheme, so that every reason can be given. */
  lazy val hadoop: HadoopSettings = new HadoopSettings(
    facts.table.hadoopConf.getOrElse(new Configuration(false)),
    facts.table.fileIoProperties ++ catalog,
    facts.table.location)

  lazy val origins: Seq[Origin] = hadoop.paths.originsOf(facts.locations)

  lazy val clusters: Seq[(Origin, Either[String, HdfsCluster])] = origins
    .filter(origin => origin.scheme == Origin.Hdfs && origin.authority.nonEmpty)
    .distinctBy(_.cluster)
    .map(origin => (origin, hadoop.cluster(origin)))
}

final class WriteSubject(facts: WriteFacts, catalog: Map[String, String], library: Library)
    extends Subject(facts, catalog, library) {

  /** Only those of a write of Parquet data files matter. */
  lazy val parquet: Option[WriteProperties] = Option.when(facts.dataFormats == Set(TableRules.Parquet)) {
    new WriteProperties(facts.properties, facts.hasVariants, key => Option(hadoop.conf.get(key)))
  }
}
