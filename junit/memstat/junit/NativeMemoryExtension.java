package memstat.junit;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionConfigurationException;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;

/** JUnit lets a method proceed only once, so this notes the methods of a test's run and then replays them. */
final class NativeMemoryExtension implements InvocationInterceptor, AfterEachCallback {
  // Cleaners run on threads of their own, some time after a collection.
  private static final int COLLECTIONS = 4;
  private static final long CLEANER_PAUSE_MS = 50;

  private static final class Recording {
    final List<ReflectiveInvocationContext<Method>> calls = new ArrayList<>();

    void replay(int times) {
      for (int run = 0; run < times; run++) {
        for (ReflectiveInvocationContext<Method> call : calls) {
          ReflectionSupport.invokeMethod(
              call.getExecutable(), call.getTarget().orElse(null), call.getArguments().toArray());
        }
      }
    }
  }

  private static Recording recording(ExtensionContext context) {
    return context.getStore(ExtensionContext.Namespace.create(NativeMemoryExtension.class))
        .getOrComputeIfAbsent(context.getUniqueId(), key -> new Recording(), Recording.class);
  }

  private static void record(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
      ExtensionContext context) throws Throwable {
    recording(context).calls.add(call);
    invocation.proceed();
  }

  @Override
  public void interceptBeforeEachMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
      ExtensionContext context) throws Throwable {
    record(invocation, call, context);
  }

  @Override
  public void interceptTestMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
      ExtensionContext context) throws Throwable {
    record(invocation, call, context);
  }

  @Override
  public void interceptTestTemplateMethod(Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call, ExtensionContext context) throws Throwable {
    record(invocation, call, context);
  }

  @Override
  public void interceptAfterEachMethod(Invocation<Void> invocation, ReflectiveInvocationContext<Method> call,
      ExtensionContext context) throws Throwable {
    record(invocation, call, context);
  }

  @Override
  public <T> T interceptTestFactoryMethod(
      Invocation<T> invocation, ReflectiveInvocationContext<Method> call, ExtensionContext context) {
    throw new ExtensionConfigurationException("@NativeMemoryLimit cannot repeat the tests of a @TestFactory");
  }

  /** The method's own, or else that of the nearest class around it. */
  private static NativeMemoryLimit limitOf(ExtensionContext context) {
    Optional<NativeMemoryLimit> limit =
        AnnotationSupport.findAnnotation(context.getElement(), NativeMemoryLimit.class);
    return limit.orElseGet(() -> limitOf(context.getParent().get()));
  }

  private static void collect() throws InterruptedException {
    System.gc();
    Thread.sleep(CLEANER_PAUSE_MS);
  }

  @Override
  public void afterEach(ExtensionContext context) throws Exception {
    if (context.getExecutionException().isPresent()) return;
    NativeMemoryLimit limit = limitOf(context);
    if (limit.value().length == 0 || limit.repetitions() < 1) {
      throw new ExtensionConfigurationException(
          "@NativeMemoryLimit needs a limit and at least one repetition");
    }
    Recording test = recording(context);
    try (Memstat memstat = new Memstat(context.getConfigurationParameter(Memstat.COMMAND_PARAMETER))) {
      memstat.attach();
      test.replay(limit.warmups());
      // Garbage that is freed between the dumps would hide as much of a leak.
      collect();
      memstat.dumpBefore();
      test.replay(limit.repetitions());
      Optional<String> excess;
      int collections = 0;
      do {
        if (limit.afterCollection()) collect();
        excess = memstat.checkGrowth(limit.value());
      } while (excess.isPresent() && limit.afterCollection() && ++collections < COLLECTIONS);
      if (excess.isPresent()) {
        throw new AssertionError(
            "Native memory grew in " + limit.repetitions() + " runs of this test:\n" + excess.get());
      }
    }
  }
}
