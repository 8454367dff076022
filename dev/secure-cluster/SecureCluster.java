import java.io.File;
import java.io.Writer;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.crypto.key.KeyProvider;
import org.apache.hadoop.crypto.key.KeyProviderFactory;
import org.apache.hadoop.crypto.key.kms.server.MiniKMS;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.minikdc.MiniKdc;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;
import org.apache.kerby.kerberos.kerb.client.KrbClient;

/**
 * A KDC, a KMS, YARN and several kerberized HDFS clusters on loopback. It puts {@code krb5.conf},
 * keytabs, {@code alice.tickets}, a client's {@code conf} folder and {@code clusters.properties} in
 * the given directory, prints a line, and runs until its input ends.
 */
public final class SecureCluster {
  private static final String SERVICE = "hdfs/localhost@EXAMPLE.COM";
  private static final String WEB = "HTTP/localhost@EXAMPLE.COM";

  private static final Map<String, String> SHARED =
      Map.of(
          "hadoop.security.authentication", "kerberos",
          "dfs.namenode.kerberos.principal", SERVICE,
          "dfs.datanode.kerberos.principal", SERVICE,
          "yarn.resourcemanager.principal", SERVICE,
          "dfs.replication", "1");

  private final Path directory;
  private final String keytab;
  private final Properties clusters = new Properties();

  private SecureCluster(Path directory) {
    this.directory = directory;
    this.keytab = directory.resolve("service.keytab").toString();
  }

  public static void main(String[] args) {
    try {
      new SecureCluster(Path.of(args[0])).start();
      System.out.println("ready");
      System.in.readAllBytes();
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private void start() throws Exception {
    startKdc();
    // The KMS resets the process's login, so it comes first.
    String kms = startKms();
    UserGroupInformation.setConfiguration(serverSettings());
    UserGroupInformation.loginUserFromKeytab(SERVICE, keytab);
    startHdfs("unset", Map.of());
    startHdfs(
        "brief",
        Map.of(
            "dfs.namenode.delegation.token.max-lifetime", "40000",
            "dfs.namenode.delegation.token.renew-interval", "40000"));
    startHdfs("authentication", protection("authentication"));
    startHdfs("privacy", protection("privacy"));
    Map<String, String> withKeys = new HashMap<>(protection("integrity"));
    withKeys.put("hadoop.security.key.provider.path", kms);
    DistributedFileSystem zoned = startHdfs("integrity", withKeys);
    for (String folder : new String[] {"/zone", "/zones", "/zones/p=1"}) {
      DistributedFileSystem.mkdirs(zoned, hdfsPath(folder), new FsPermission("777"));
    }
    zoned.createEncryptionZone(hdfsPath("/zone"), "key");
    zoned.createEncryptionZone(hdfsPath("/zones/p=1"), "key");
    writeClientSettings(startYarn());
    try (Writer out = Files.newBufferedWriter(directory.resolve("clusters.properties"))) {
      clusters.store(out, null);
    }
  }

  private static Map<String, String> protection(String level) {
    return Map.of("hadoop.rpc.protection", level, "dfs.data.transfer.protection", level);
  }

  private static org.apache.hadoop.fs.Path hdfsPath(String path) {
    return new org.apache.hadoop.fs.Path(path);
  }

  private File folder(String name) throws Exception {
    return Files.createDirectories(directory.resolve(name)).toFile();
  }

  private void startKdc() throws Exception {
    MiniKdc kdc = new MiniKdc(MiniKdc.createConf(), folder("kdc"));
    kdc.start();
    kdc.createPrincipal(new File(keytab), "hdfs/localhost", "HTTP/localhost");
    kdc.createPrincipal(directory.resolve("alice.keytab").toFile(), "alice");
    kdc.createPrincipal(directory.resolve("bob.keytab").toFile(), "bob");
    Files.writeString(
        directory.resolve("krb5.conf"),
        """
        [libdefaults]
          default_realm = EXAMPLE.COM
          udp_preference_limit = 1
          dns_canonicalize_hostname = false
          dns_lookup_kdc = false
          dns_lookup_realm = false
          qualify_shortname = ""
          rdns = false
        [realms]
          EXAMPLE.COM = {
            kdc = localhost:%d
          }
        """
            .formatted(kdc.getPort()));
    KrbClient client = new KrbClient();
    client.setKdcRealm(kdc.getRealm());
    client.setKdcHost("localhost");
    client.setAllowUdp(false);
    client.setKdcTcpPort(kdc.getPort());
    client.init();
    client.storeTicket(
        client.requestTgt("alice@EXAMPLE.COM", directory.resolve("alice.keytab").toFile()),
        directory.resolve("alice.tickets").toFile());
  }

  private String startKms() throws Exception {
    MiniKMS kms = new MiniKMS.Builder().setKmsConfDir(folder("kms")).build();
    kms.start();
    String uri = "kms://" + kms.getKMSUrl().toString().replace("://", "@");
    Configuration conf = new Configuration();
    KeyProvider keys = KeyProviderFactory.get(URI.create(uri), conf);
    keys.createKey("key", KeyProvider.options(conf));
    keys.flush();
    return uri;
  }

  private Configuration serverSettings() {
    Configuration conf = new HdfsConfiguration();
    SHARED.forEach(conf::set);
    for (String key :
        new String[] {
          "dfs.namenode.keytab.file",
          "dfs.datanode.keytab.file",
          "dfs.web.authentication.kerberos.keytab",
          "hadoop.http.authentication.kerberos.keytab",
          "yarn.resourcemanager.keytab",
          "yarn.resourcemanager.webapp.spnego-keytab-file",
          "yarn.nodemanager.keytab",
          "yarn.nodemanager.webapp.spnego-keytab-file"
        }) {
      conf.set(key, keytab);
    }
    conf.set("dfs.web.authentication.kerberos.principal", WEB);
    conf.set("yarn.resourcemanager.webapp.spnego-principal", WEB);
    conf.set("yarn.nodemanager.webapp.spnego-principal", WEB);
    conf.set("yarn.nodemanager.principal", SERVICE);
    conf.set("hadoop.http.authentication.kerberos.principal", WEB);
    conf.set("dfs.block.access.token.enable", "true");
    conf.set("ignore.secure.ports.for.testing", "true");
    conf.set("dfs.namenode.file.close.num-committed-allowed", "1");
    conf.set("hadoop.proxyuser.alice.hosts", "*");
    conf.set("hadoop.proxyuser.alice.users", "carol");
    return conf;
  }

  private DistributedFileSystem startHdfs(String name, Map<String, String> settings)
      throws Exception {
    Configuration conf = serverSettings();
    settings.forEach(conf::set);
    conf.set("hadoop.http.authentication.type", "kerberos");
    conf.set(
        "hadoop.http.filter.initializers",
        "org.apache.hadoop.security.AuthenticationFilterInitializer");
    MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, folder(name)).build();
    cluster.waitActive();
    cluster.getFileSystem().setPermission(hdfsPath("/"), new FsPermission("777"));
    clusters.setProperty(name, "hdfs://localhost:" + cluster.getNameNodePort());
    clusters.setProperty(
        name + ".web", "webhdfs://localhost:" + cluster.getNameNode().getHttpAddress().getPort());
    return cluster.getFileSystem();
  }

  private Configuration startYarn() throws Exception {
    Configuration conf = new YarnConfiguration(serverSettings());
    conf.set("fs.defaultFS", clusters.getProperty("unset"));

    conf.set("yarn.nodemanager.disk-health-checker.enable", "false");
    conf.set("yarn.nodemanager.container-monitor.enabled", "false");
    conf.set("yarn.scheduler.capacity.root.queues", "default");
    conf.set("yarn.scheduler.capacity.root.default.capacity", "100");
    conf.set("yarn.scheduler.capacity.maximum-am-resource-percent", "1");
    System.setProperty("test.build.data", folder("yarn").toString());
    MiniYARNCluster yarn = new MiniYARNCluster("yarn", 1, 1, 1);
    yarn.init(conf);
    yarn.start();
    return yarn.getConfig();
  }

  private void writeClientSettings(Configuration yarn) throws Exception {
    Configuration conf = new Configuration(false);
    SHARED.forEach(conf::set);
    conf.set("hadoop.rpc.protection", "authentication,integrity,privacy");
    conf.set("dfs.data.transfer.protection", "authentication");
    for (String key :
        new String[] {
          "fs.defaultFS",
          "yarn.resourcemanager.address",
          "yarn.resourcemanager.scheduler.address",
          "yarn.resourcemanager.webapp.address"
        }) {
      conf.set(key, yarn.get(key));
    }
    try (Writer out = Files.newBufferedWriter(folder("conf").toPath().resolve("core-site.xml"))) {
      conf.writeXml(out);
    }
    Files.copy(directory.resolve("conf/core-site.xml"), directory.resolve("conf/yarn-site.xml"));
  }
}
