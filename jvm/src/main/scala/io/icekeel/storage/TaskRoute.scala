package io.icekeel.storage

import scala.collection.compat._

import io.icekeel.{IcekeelException, Settings}
import io.icekeel.proto.{Location, StorageConfig, Store}
import org.slf4j.{Logger, LoggerFactory}

/** A [[Route]] as one task takes it. Make it on the task's thread, which runs as the job's user. */
final class TaskRoute(route: Route, isWrite: Boolean) {
  import TaskRoute._

  private val policy: RoutePolicy = route.policy

  private val stores: IndexedSeq[(Origin, Store)] = route.stores.getOrElse(Nil).toIndexedSeq.flatMap {
    case (origin, store) if !store.hasHdfs => Some((origin, store))
    case (origin, store) =>
      Identity(store.getHdfs) match {
        case Right(cluster) => Some((origin, store.toBuilder.setHdfs(cluster).build))
        case Left(why) if policy.forcesDirect => throw forced(IcekeelException.Kind.Unauthenticated, why)
        case Left(why) =>
          told.getOrPut(why, Long.MaxValue)(log.warn("Icekeel takes the bridge route, because {}", why: Any))
          None
      }
  }

  val config: StorageConfig = {
    val config = StorageConfig.newBuilder.setTimeoutMillis(policy.timeoutMillis)
    stores.foreach { case (_, store) => config.addStores(store) }
    if (!policy.forcesDirect) config.setBridgeTimeoutMillis(policy.bridgeTimeoutMillis)
    config.build
  }

  /**
   * Has no store if the file is for the bridge. A location provider may pick storage that the gate never saw.
   */
  def locate(uri: String): Location = {
    val location = Location.newBuilder.setUri(uri)
    if (stores.nonEmpty) {
      val (origin, path) = route.paths.resolve(uri)
      val number = stores.indexWhere { case (known, _) => known.isSameAs(origin) }
      if (number >= 0 && (!Origin.S3(origin.scheme) || S3Settings.hasPlainKey(uri)) && !hasFailedLately(
          number))
        location.setStore(number).setPath(path)
      else if (policy.forcesDirect)
        throw forced(IcekeelException.Kind.Unsupported, s"only the table's FileIO can reach $path")
    }
    location.build
  }

  def mayBridge(store: Int, failure: IcekeelException): Boolean =
    !policy.forcesDirect && !(stores(store)._2.getHasOwnUser && failure.kind == IcekeelException.Kind.Denied)

  /** The bridge did what `store` had failed to do, so for a while this executor goes there at once. */
  def noteSetback(store: Int, kind: IcekeelException.Kind, cause: String): Unit = {
    if (!hasFailedLately(store))
      log.warn(
        s"Icekeel ${if (isWrite) "writes" else "reads"} by the bridge route for a while, after: {}",
        cause: Any)
    // An encryption zone or an erasure code says nothing about other tables.
    val table = Option.when(kind == IcekeelException.Kind.Unsupported)(route.tableLocation)
    setbacks.put(Setback(stores(store)._2, isWrite, table), ())
  }

  private def hasFailedLately(store: Int): Boolean =
    !policy.forcesDirect && Seq(None, Some(route.tableLocation)).exists { table =>
      setbacks.get(Setback(stores(store)._2, isWrite, table), policy.retryDirectAfterMillis).nonEmpty
    }
}

private object TaskRoute {
  private final case class Setback(store: Store, isWrite: Boolean, table: Option[String])

  private val log: Logger = LoggerFactory.getLogger(classOf[TaskRoute])
  private val setbacks: Recent[Setback, Unit] = new Recent
  private val told: Recent[String, Unit] = new Recent

  private def forced(kind: IcekeelException.Kind, why: String): IcekeelException =
    new IcekeelException(kind, s"${Settings.Route.key} forbids the bridge, but $why")
}
