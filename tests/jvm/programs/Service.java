import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URL;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import javax.xml.parsers.DocumentBuilderFactory;

/**
 * Serves gzipped XML over loopback HTTP to four clients of its own, which parse it. With LEAK=deflaters or
 * LEAK=buffers in its environment, it also leaks 2 MB.
 */
public final class Service {
  private static final int REQUESTS = 400;
  private static final int LEAKS = 8;
  private static final List<Object> leaked = new ArrayList<>();

  private static void serve(HttpExchange exchange) throws IOException {
    StringBuilder xml = new StringBuilder("<items>");
    for (int item = 0; item < 200; item++) {
      xml.append("<item id='").append(item).append("'>").append(Math.random()).append("</item>");
    }
    exchange.sendResponseHeaders(200, 0);
    try (OutputStream body = new GZIPOutputStream(exchange.getResponseBody())) {
      body.write(xml.append("</items>").toString().getBytes(StandardCharsets.UTF_8));
    }
  }

  private static int fetch(URL url) throws Exception {
    try (InputStream body = new GZIPInputStream(url.openConnection(Proxy.NO_PROXY).getInputStream())) {
      return DocumentBuilderFactory.newInstance()
          .newDocumentBuilder()
          .parse(body)
          .getElementsByTagName("item")
          .getLength();
    }
  }

  public static void main(String[] arguments) throws Exception {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    ExecutorService workers = Executors.newFixedThreadPool(4);
    ExecutorService clients = Executors.newFixedThreadPool(4);
    HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
    server.createContext("/", Service::serve);
    server.setExecutor(workers);
    server.start();

    URL url = new URL("http://127.0.0.1:" + server.getAddress().getPort() + "/");
    List<Future<Integer>> replies = new ArrayList<>();
    for (int request = 0; request < REQUESTS; request++) {
      replies.add(clients.submit(() -> fetch(url)));
    }
    for (int count = 0; count < LEAKS; count++) {
      if ("deflaters".equals(System.getenv("LEAK"))) leaked.add(new Deflater());
      if ("buffers".equals(System.getenv("LEAK"))) leaked.add(ByteBuffer.allocateDirect(256 << 10));
    }
    int items = 0;
    for (Future<Integer> reply : replies) {
      items += reply.get();
    }
    System.exit(items == REQUESTS * 200 ? 0 : 1);
  }
}
