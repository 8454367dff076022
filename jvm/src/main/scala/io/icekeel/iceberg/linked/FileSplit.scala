package io.icekeel.iceberg.linked

import scala.jdk.CollectionConverters._

import org.apache.iceberg._

/** A scan task that reads part of one data file. `constants` are those that its kind of task adds. */
private final case class FileSplit(
    task: ContentScanTask[DataFile],
    deletes: Iterable[DeleteFile],
    constants: Map[Int, Any])

private object FileSplit {
  def of(task: ScanTask): FileSplit = task match {
    case plain: FileScanTask if !plain.isDataTask => FileSplit(plain, plain.deletes.asScala, Map.empty)
    case added: AddedRowsScanTask => FileSplit(added, added.deletes.asScala, change(added))
    case removed: DeletedDataFileScanTask =>
      FileSplit(removed, removed.existingDeletes.asScala, change(removed))
    case other =>
      throw new UnsupportedOperationException(s"${other.getClass.getName} is not a known scan task")
  }

  private def change(task: ChangelogScanTask): Map[Int, Any] = Map(
    MetadataColumns.CHANGE_TYPE.fieldId -> task.operation.name,
    MetadataColumns.CHANGE_ORDINAL.fieldId -> task.changeOrdinal,
    MetadataColumns.COMMIT_SNAPSHOT_ID.fieldId -> task.commitSnapshotId
  )
}
