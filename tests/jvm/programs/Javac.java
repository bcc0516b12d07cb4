import javax.tools.ToolProvider;

/** Work for the JIT compilers: runs javac with these arguments, and pauses. */
public final class Javac {
  public static void main(String[] arguments) {
    int status = ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments);
    if (status != 0) System.exit(status);
    Steps.pause("compiled");
  }
}
