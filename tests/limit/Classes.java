import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.List;

/** Keeps 211 scripts, each with two loaders, and 3,001 lambda classes. With "churn", it drops them again. */
public final class Classes {
  private static final List<Object> kept = new ArrayList<>();

  static final class Script7 {}

  /** It never defines a class, so the JVM keeps no record of it. */
  static final class Idle extends ClassLoader {}

  static final class Definer extends ClassLoader {
    Definer(byte[] code) {
      super(new Idle());
      defineClass(null, code, 0, code.length);
    }
  }

  private static void task() {}

  private static byte[] readScript() throws IOException {
    try (InputStream input = Classes.class.getResourceAsStream("Classes$Script7.class")) {
      byte[] code = new byte[input.available()];
      new DataInputStream(input).readFully(code);
      return code;
    }
  }

  private static void defineScripts(byte[] code) {
    for (int count = 0; count < 211; count++) {
      kept.add(new Definer(code));
    }
  }

  private static void churn(byte[] code) {
    while (true) {
      defineScripts(code);
      kept.subList(0, kept.size() / 2).clear();
      System.gc();
    }
  }

  public static void main(String[] arguments) throws Exception {
    byte[] code = readScript();
    if (arguments.length > 0) {
      Thread churner = new Thread(() -> churn(code));
      churner.setDaemon(true);
      churner.start();
      Steps.pause("churning");
      return;
    }
    defineScripts(code);
    MethodHandles.Lookup lookup = MethodHandles.lookup();
    MethodType type = MethodType.methodType(void.class);
    MethodHandle task = lookup.findStatic(Classes.class, "task", type);
    for (int count = 0; count < 3001; count++) {
      kept.add(LambdaMetafactory.metafactory(
          lookup, "run", MethodType.methodType(Runnable.class), type, task, type));
    }
    // It brings jstat's figures up to date.
    System.gc();
    Steps.pause("defined");
  }
}
