import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.io.DataInputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;

/** For scripts/bench: a Netty echo server on loopback, and a client that keeps it busy. */
public final class Echo {
  @io.netty.channel.ChannelHandler.Sharable
  private static final class Handler extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
      context.writeAndFlush(message);
    }
  }

  public static void main(String[] arguments) throws Exception {
    NioEventLoopGroup loops = new NioEventLoopGroup(1);
    try (Socket client = new Socket(Proxy.NO_PROXY)) {
      Channel server = new ServerBootstrap()
                           .group(loops)
                           .channel(NioServerSocketChannel.class)
                           .childHandler(new Handler())
                           .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                           .sync()
                           .channel();
      client.connect(server.localAddress());
      client.setTcpNoDelay(true);
      DataInputStream answers = new DataInputStream(client.getInputStream());
      byte[] message = new byte[1024];
      for (int count = 0; count < 200_000; count++) {
        client.getOutputStream().write(message);
        answers.readFully(message);
      }
    } finally {
      loops.shutdownGracefully();
    }
  }
}
