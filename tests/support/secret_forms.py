"""Secrets as tools print and take them. § marks the secret."""

# Here the form alone shows that the value is a secret, so any value goes.
WITH_ANY_VALUE = r"""
master_password                       = "§"
  ~ password = "§" -> "§"
AWS_SECRET_ACCESS_KEY=/§
POSTGRES_PASSWORD: §
      - MYSQL_ROOT_PASSWORD=§
.env:12:SMTP_PASSWORD=§
+DB_PASSWORD_REPLICA=§
password = §
spring.datasource.password=§
  password: §  # rotated in May
password: |⏎  §⏎user: app
12-  password: >-⏎13-    §
{"name": "DB_PASSWORD",⏎ "value": "§"}
{"value": "§", "name": "DB_PASSWORD"}
- name: DB_PASSWORD⏎  value: §
- value: §⏎  name: DB_PASSWORD
   - name: DB_PASSWORD⏎-    value: §⏎+    value: §
{"Name": "/prod/db/password", "Type": "SecureString", "Value": "§"}
ParameterKey=DbPassword,ParameterValue=§
"db_password": {⏎  "sensitive": true,⏎  "type": "string",⏎  "value": "§"⏎}
variable "db_password" {⏎  default = "§"⏎}
<add key="SmtpPassword" value="§" />
<key>Password</key>⏎<string>§</string>
<password><![CDATA[§]]></password>
"SecretString": "{\"username\":\"app\",\"password\":\"§\"}"
"SecretString": "§",
data:⏎  dsn: §⏎  other: §⏎kind: Secret
{"data": {"dsn": "§"}, "kind": "Secret"}
      DB_PASSWORD:                §
Key         Value⏎---         -----⏎password    §
│ DB_PASSWORD │ § │
ENV DB_PASSWORD §
machine example.com login app password §
requirepass §
db.example.com:5432:shop:app:§
Server=db;User Id=sa;Password=§;Encrypt=true
jdbc:oracle:thin:scott/§@db:1521/shop
gh secret set DEPLOY_PASSWORD --body §
az keyvault secret set --vault-name v --name db --value '§'
aws ssm put-parameter --name /a/b --value § --type SecureString
aws rds create-db-instance --master-user-password § --engine postgres
kubectl create secret generic db \⏎  --from-literal=dsn=§
helm install db x --set auth.rootPassword=§,auth.database=shop
pulumi config set --secret dsn §
doppler secrets set STRIPE §
fly secrets set MAILER=§
vault kv put secret/db password=§
ansible-vault encrypt_string '§' --name db
redis-cli -h cache -a § ping
mongosh -u app -p § shop
sqlcmd -S db -U sa -P '§'
ldapsearch -x -D cn=admin -w §
curl -sS \⏎  -u "app:§" https://example.com
http -a app:§ example.com
wget --http-password=§ example.com
openssl pkcs12 -export -passout pass:§
keytool -list -storepass §
htpasswd -bc users app §
echo 'app:§' | sudo chpasswd
echo § | docker login -u app --password-stdin
gh auth login --with-token <<< §
ALTER USER app WITH PASSWORD '§';
CREATE USER a IDENTIFIED WITH caching_sha2_password BY '§';
source.setPassword("§");
os.getenv("DB_PASSWORD", "§")
const password = process.env.DB_PASSWORD || '§';
requests.get(url, auth=("app", "§"))
req.SetBasicAuth("app", "§")
const PASSWORD: &str = "§";
'password' => env('DB_PASSWORD', '§'),
password: ${DB_PASSWORD:§}
Authorization: ApiKey §
the password for the staging db is §
I changed the password to "§".
"""

# Here it takes a value that does not read as a word.
WITH_A_RANDOM_VALUE = r"""
API_KEY_OPENWEATHER=§
curl -H "X-Api-Key: §" example.com
Authorization: SSWS §
"apiKeys": ["§", "§"]
Initial Root Token: §
 id | email | password⏎----+-------+---------⏎  1 | a@b.c | §⏎  2 | d@e.f | §
Access key ID,Secret access key⏎ABC,§
my API key is §, keep it safe
use § as the password
**Password:** `§`
the login is admin / §
if password == "§":
Unseal Key 1: §
storePassword '§'
db.auth("admin", "§")
ACL SETUSER app on >§ ~*
INSERT INTO users (name, password) VALUES ('a', '§');
#define WIFI_PASSWORD "§"
ENV.fetch("SECRET_TOKEN") { "§" }
await page.fill('#password', '§');
await page.getByLabel('Password').fill('§');
jwt.sign(payload, '§')
A temporary password is generated for root@localhost: §
staging creds are deploy / §
NAME   PASSWORD   ROLE⏎app    §   admin
"""


def forms(table):
    return [line.replace("⏎", "\n") for line in table.strip("\n").split("\n")]
