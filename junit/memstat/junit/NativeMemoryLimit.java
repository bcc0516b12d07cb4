package memstat.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.api.parallel.Resources;

/**
 * Fails a test that leaks native memory. Once it has passed, the test is run again, with its
 * {@code BeforeEach} and {@code AfterEach} methods and on the same instance: first to warm up, and then
 * between two dumps. On a class, this applies to each of its tests.
 */
@Documented
@Inherited
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(NativeMemoryExtension.class)
// A dump is of the whole JVM, so no other test may run meanwhile.
@ResourceLock(Resources.GLOBAL)
public @interface NativeMemoryLimit {
  /** The growth that all measured runs together may cause, as for --max-growth: "Zlib=0", "Lib *=1MB". */
  String[] value();

  /** The runs before the first dump, which fill caches and pools. */
  int warmups() default 5;

  /** The runs between the two dumps. */
  int repetitions() default 20;

  /** Whether what a garbage collection frees, such as a dropped direct buffer, is no leak. */
  boolean afterCollection() default false;
}
