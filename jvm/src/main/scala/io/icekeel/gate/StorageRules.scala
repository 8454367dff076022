package io.icekeel.gate

import io.icekeel.iceberg.Facts
import io.icekeel.plan.Origin
import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.hadoop.security.UserGroupInformation

/** Where the files are, and whether native storage would reach the same bytes as Java. */
object StorageRules {
  val ReadSchemes: Set[String] = Set(Origin.Hdfs, Origin.Local)
  val WriteSchemes: Set[String] = Set(Origin.Hdfs, Origin.Local)

  /** Hive's wrapper takes over `file` whenever its jar is on the class path, and changes only renames. */
  private val StockFileSystems: Map[String, Set[String]] = Map(
    Origin.Hdfs -> Set("org.apache.hadoop.hdfs.DistributedFileSystem"),
    Origin.Local -> Set(
      "org.apache.hadoop.fs.LocalFileSystem",
      "org.apache.hadoop.fs.RawLocalFileSystem",
      "org.apache.hadoop.hive.ql.io.ProxyLocalFileSystem")
  )

  val FileIo: Rule[Subject[Facts]] =
    Rule("file-io", "The table's `FileIO` is neither `HadoopFileIO` nor `ResolvingFileIO`.") { subject =>
      val table = subject.facts.table
      Option.when(table.hadoopConf.isEmpty && !table.isEncrypted)(
        s"the table's files go through ${table.fileIoClass}, so set the catalog's io-impl to HadoopFileIO if they can do without it")
    }

  val StorageScheme: Rule[Subject[Facts]] = Rule(
    "storage-scheme",
    "A data or delete file is not on `hdfs` or `file`, its scheme is mapped to another `FileSystem`, or its " +
      "HDFS path has no host even after `fs.defaultFS` is applied."
  ) { subject =>
    Some(subject.origins.flatMap(schemeProblem(subject, _)).distinct)
      .filter(_.nonEmpty)
      .map(_.mkString(", and "))
  }

  private def schemeProblem(subject: Subject[Facts], origin: Origin): Option[String] = {
    val Origin(scheme, authority) = origin
    val allowed = if (subject.isWrite) WriteSchemes else ReadSchemes
    lazy val fileSystem = Option(subject.hadoop.conf.getTrimmed(s"fs.$scheme.impl"))
      .getOrElse(FileSystem.getFileSystemClass(scheme, subject.hadoop.conf).getName)
    if (!allowed(scheme))
      Some(
        s"Icekeel cannot ${subject.verb} files on $scheme, so keep them on ${allowed.toSeq.sorted.mkString(" or ")}")
    else if (!StockFileSystems(scheme)(fileSystem))
      Some(s"$scheme is mapped to $fileSystem, so unset fs.$scheme.impl if the stock file system will do")
    else if (scheme == Origin.Hdfs && authority.isEmpty)
      Some("an hdfs path has no host, so set fs.defaultFS to its cluster")
    else
      Option.when(scheme == Origin.Local && authority.nonEmpty)(
        s"a file path names the host $authority, so leave that out")
  }

  val SingleAuthority: Rule[Subject[Facts]] = Rule(
    "single-authority",
    "After pruning, a scan's data and delete files lie on more than one HDFS authority. Authorities are " +
      "compared as written, apart from letter case and the default port."
  ) { subject =>
    Option.when(subject.clusters.size > 1)(
      s"the files lie on ${subject.clusters.map(_._1.authority).sorted.mkString(" and ")}, so filter the query " +
        "to one of them or rewrite the files under one authority")
  }

  val HdfsConfig: Rule[Subject[Facts]] = Rule(
    "hdfs-config",
    "An HA nameservice's list of NameNodes is incomplete, or `hdfs.name-node` is malformed.") { subject =>
    Some(subject.clusters.flatMap(_._2.left.toOption)).filter(_.nonEmpty).map(_.mkString(", and "))
  }

  val HdfsSecurity: Rule[Subject[Facts]] = Rule(
    "hdfs-security",
    "The cluster uses Kerberos, protected or encrypted data transfer, or a key provider for encryption " +
      "zones, by the client's configuration or by the NameNode's own account."
  ) { subject =>
    lazy val configured = subject.hadoop.securitySettings ++ Option.when(
      UserGroupInformation.isSecurityEnabled)("a Kerberos login")
    val signs =
      if (subject.clusters.isEmpty) Nil
      else if (configured.nonEmpty) configured
      else
        subject.clusters
          .collect { case (origin, Right(_)) if subject.clusters.size == 1 => origin }
          .flatMap(reportedBy(subject, _))
    Option.when(signs.nonEmpty)(s"the cluster is secured (${signs.mkString(
        ", ")}) and Icekeel cannot yet use such a cluster, so let iceberg-java ${subject.verb} it")
  }

  /** Clients need not be configured for encryption: the NameNode tells them. Hadoop caches its answer. */
  private def reportedBy(subject: Subject[Facts], origin: Origin): Seq[String] =
    subject.facts.table.hadoopConf.filter(_ => schemeProblem(subject, origin).isEmpty).toSeq.flatMap { conf =>
      val root = new Path(origin.scheme, origin.authority, "/")
      val defaults = root.getFileSystem(conf).getServerDefaults(root)
      Option.when(defaults.getEncryptDataTransfer)("the NameNode asks for encrypted transfer") ++
        Option(defaults.getKeyProviderUri).filter(_.nonEmpty).map(_ => "the NameNode has a key provider")
    }

  val all: Seq[Rule[Subject[Facts]]] = Seq(FileIo, StorageScheme, SingleAuthority, HdfsConfig, HdfsSecurity)
}
