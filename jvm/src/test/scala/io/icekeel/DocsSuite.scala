package io.icekeel

import java.nio.file.Files

import io.icekeel.gate.{Rule, RuntimeRules, StorageRules, TableRules, WriteRules}
import io.icekeel.support.ReferencePages

class DocsSuite extends munit.FunSuite {
  private def defined[T](holder: AnyRef, kind: Class[T]): Set[T] =
    holder.getClass.getMethods.toSeq
      .filter(m => m.getReturnType == kind && m.getParameterCount == 0)
      .map(m => kind.cast(m.invoke(holder)))
      .toSet

  for ((path, text) <- ReferencePages.pages)
    test(s"$path is what `make docs` writes")(assertEquals(Files.readString(path), text))

  test("every setting and rule that is defined is listed") {
    assertEquals(Settings.all.map(_.key).toSet, defined(Settings, classOf[Setting[_]]).map(_.key))
    val rules = Set[AnyRef](RuntimeRules, TableRules, StorageRules, WriteRules).flatMap(
      defined(_, classOf[Rule[_]]).map(_.id))
    assertEquals((ReferencePages.commonRules ++ WriteRules.all).map(_.id).toSet, rules)
  }
}
