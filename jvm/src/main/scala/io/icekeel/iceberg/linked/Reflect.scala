package io.icekeel.iceberg.linked

import java.lang.reflect.{AccessibleObject, InvocationTargetException, Modifier}

/** Reaches the members that Iceberg's Spark classes keep to themselves. */
private object Reflect {
  def sourceClass(name: String): Class[_] = Class.forName("org.apache.iceberg.spark.source." + name)

  def field[T](target: AnyRef, name: String): T = required(target, name, optionalField(target, name))

  /** For a field that not every release has. */
  def optionalField[T](target: AnyRef, name: String): Option[T] =
    member(target)(_.getDeclaredFields.find(_.getName == name)).map(_.get(target).asInstanceOf[T])

  def setIfPresent(target: AnyRef, name: String, value: AnyRef): Unit =
    member(target)(_.getDeclaredFields.find(_.getName == name)).foreach(_.set(target, value))

  /** `className` follows Iceberg's package. */
  def constant(className: String, name: String): AnyRef =
    accessible(Class.forName("org.apache.iceberg." + className).getDeclaredField(name)).get(null)

  def call[T](target: AnyRef, name: String, arguments: AnyRef*): T =
    required(target, name, optionalCall(target, name, arguments: _*))

  def optionalCall[T](target: AnyRef, name: String, arguments: AnyRef*): Option[T] =
    member(target)(_.getDeclaredMethods.find(m => m.getName == name && m.getParameterCount == arguments.size))
      .map { method =>
        try method.invoke(target, arguments: _*).asInstanceOf[T]
        catch { case wrapped: InvocationTargetException => throw wrapped.getCause }
      }

  def construct[T](className: String, arguments: AnyRef*): T = {
    val constructor =
      sourceClass(className).getDeclaredConstructors.find(
        _.getParameterTypes.toSeq.corresponds(arguments)(_.isInstance(_)))
    val found = constructor.getOrElse(throw new NoSuchMethodException(s"$className.<init>"))
    accessible(found).newInstance(arguments: _*).asInstanceOf[T]
  }

  /**
   * For a class whose constructor takes its final fields in their order. `changes` may name fields that it
   * lacks.
   */
  def copy[T <: AnyRef](target: T, changes: Map[String, AnyRef]): T = {
    val fields = target.getClass.getDeclaredFields.filter(field =>
      Modifier.isFinal(field.getModifiers) && !Modifier.isStatic(field.getModifiers))
    val values = fields.map(field => changes.getOrElse(field.getName, accessible(field).get(target)))
    val copy =
      accessible(target.getClass.getDeclaredConstructor(fields.map(_.getType): _*)).newInstance(values: _*)
    require(
      fields.map(accessible(_).get(copy)).sameElements(values),
      s"${target.getClass.getName} cannot be copied")
    copy.asInstanceOf[T]
  }

  def accessible[M <: AccessibleObject](member: M): M = {
    member.setAccessible(true)
    member
  }

  private def required[T](target: AnyRef, name: String, found: Option[T]): T =
    found.getOrElse(throw new NoSuchElementException(s"${target.getClass.getName} has no $name"))

  private def member[M <: AccessibleObject](target: AnyRef)(find: Class[_] => Option[M]): Option[M] = {
    val lineage = Iterator.iterate[Class[_]](target.getClass)(_.getSuperclass).takeWhile(_ != null)
    lineage.map(find).collectFirst { case Some(found) => accessible(found) }
  }
}
