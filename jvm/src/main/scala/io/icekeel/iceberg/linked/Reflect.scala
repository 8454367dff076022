package io.icekeel.iceberg.linked

import java.lang.reflect.{AccessibleObject, InvocationTargetException}

/** Reaches the members that Iceberg's Spark classes keep to themselves. */
private object Reflect {
  def sourceClass(name: String): Class[_] = Class.forName("org.apache.iceberg.spark.source." + name)

  def field[T](target: AnyRef, name: String): T =
    member(target, name)(_.getDeclaredFields.find(_.getName == name)).get(target).asInstanceOf[T]

  def call[T](target: AnyRef, name: String): T = {
    val method =
      member(target, name)(_.getDeclaredMethods.find(m => m.getName == name && m.getParameterCount == 0))
    try method.invoke(target).asInstanceOf[T]
    catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
  }

  def construct[T](className: String, arguments: AnyRef*): T = {
    val constructor =
      sourceClass(className).getDeclaredConstructors.find(
        _.getParameterTypes.toSeq.corresponds(arguments)(_.isInstance(_)))
    val found = constructor.getOrElse(throw new NoSuchMethodException(s"$className.<init>"))
    accessible(found).newInstance(arguments: _*).asInstanceOf[T]
  }

  def accessible[M <: AccessibleObject](member: M): M = {
    member.setAccessible(true)
    member
  }

  private def member[M <: AccessibleObject](target: AnyRef, name: String)(find: Class[_] => Option[M]): M = {
    val lineage = Iterator.iterate[Class[_]](target.getClass)(_.getSuperclass).takeWhile(_ != null)
    val found = lineage.flatMap(find).nextOption()
    accessible(found.getOrElse(throw new NoSuchElementException(s"${target.getClass.getName} has no $name")))
  }
}
