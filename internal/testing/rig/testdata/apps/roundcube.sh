#!/bin/bash
# Roundcube 1.6 (PORT), dovecot (PORT+1), SMTP sink (PORT+2). Login ann / correct-horse-42.
# State: DIR/mail/ann (Maildir), DIR/sent/*.eml, DIR/rc.db. DIR's parents must be searchable by user nobody.
DEFHOST=mail.localhost
NEEDS="sqlite3=sqlite3 php-cli=php python3=python3 dovecot-imapd=dovecot roundcube-core=/usr/share/roundcube roundcube-sqlite3=/usr/share/doc/roundcube-sqlite3"
. "$(dirname "$(realpath "$0")")/lib.sh"

mkdir -p mail/ann/{,.Trash/,.Sent/,.Drafts/,.Junk/,.Projects/,.Lists/}{cur,new,tmp} sent temp logs conf
echo "ann:{PLAIN}$PASS" > users; printf 'Trash\nSent\nDrafts\nJunk\nProjects\nLists\n' > mail/ann/subscriptions
python3 - <<'P'
from email.message import EmailMessage
from email.utils import formatdate,make_msgid
import time
M=[('','Bob <bob@example.test>','Invoice 2291 for March','Hi Ann, invoice attached. Please confirm the total of 1,900 EUR and send me the signed copy.',1),
('','Cleo <cleo@example.test>','Team lunch on Friday','Friday 12:30 at the Harbour. Can you come?',0),('','News <news@example.test>','Weekly newsletter','Ten tips for better bread.',0),
('','Dan <dan@example.test>','Contract renewal','The contract ends on 30 June. Notice period is 60 days.',0),('','Promo <promo@example.test>','Sale ends today','Buy now.',0),
('.Trash/','Old <old@example.test>','Old mail','bye',0),('.Projects/','Eve <eve@example.test>','Plan','The plan.',0),
('','Help <help@example.test>','How to delete an account','See the picture.',2)]+[('.Lists/','List <list@example.test>',f'Digest {n}','News.',0) for n in range(1,56)]
for i,(d,f,s,b,a) in enumerate(M):
 m=EmailMessage();m['From']=f;m['To']='ann@example.test';m['Subject']=s;m['Date']=formatdate(time.time()-3600*(i+1));m['Message-ID']=make_msgid(domain='example.test');m.set_content(b)
 if a==2:m.add_attachment(open('/usr/share/roundcube/program/resources/blank.gif','rb').read(),maintype='image',subtype='gif',filename='screen.gif')
 if a==1:m.add_attachment('Invoice 2291\nTotal: 1,900 EUR\nDue: 15 April\n',filename='invoice-2291.txt');m.add_attachment(b'item,eur\nrent,1900\n',maintype='application',subtype='octet-stream',filename='lines.csv')
 open(f'mail/ann/{d}new/{1700000000+i}.m{i}.x','wb').write(bytes(m))
P
chown -R nobody:nogroup mail
cat > dovecot.conf <<P
base_dir = $DIR/dc
state_dir = $DIR/dcstate
log_path = $DIR/dovecot.err
protocols = imap
listen = 127.0.0.1
ssl = no
disable_plaintext_auth = no
mail_location = maildir:$DIR/mail/%u
passdb {
 driver = passwd-file
 args = $DIR/users
}
userdb {
 driver = static
 args = uid=nobody gid=nogroup home=$DIR/mail/%u
}
service imap-login {
 chroot =
 inet_listener imap {
  port = $((PORT+1))
 }
}
service anvil {
 chroot =
}
P
bg dovecot dovecot -F -c "$DIR/dovecot.conf"
cat > sink.py <<'P'
import socketserver,sys,time
class H(socketserver.StreamRequestHandler):
 def handle(s):
  w=lambda t:s.wfile.write(t.encode()+b'\r\n'); w('220 sink')
  for l in s.rfile:
   c=l[:4].upper()
   if c==b'QUIT': return w('221 bye')
   if c==b'DATA':
    w('354 go'); open(f'sent/{time.time_ns()}.eml','wb').write(b''.join(iter(lambda:s.rfile.readline() or b'.\r\n',b'.\r\n')))
   w('250 ok')
socketserver.ThreadingTCPServer.allow_reuse_address=True
socketserver.ThreadingTCPServer(('127.0.0.1',int(sys.argv[1])),H).serve_forever()
P
bg sink python3 sink.py $((PORT+2))
cp /etc/roundcube/{defaults.inc.php,mimetypes.php} conf/
cat > conf/config.inc.php <<P
<?php \$config=['db_dsnw'=>'sqlite:///$DIR/rc.db?mode=0640','imap_host'=>'127.0.0.1:$((PORT+1))','smtp_host'=>'127.0.0.1:$((PORT+2))','smtp_user'=>'','smtp_pass'=>'',
'mail_domain'=>'example.test','des_key'=>'0123456789abcdef01234567','plugins'=>[],'skin'=>'elastic','temp_dir'=>'$DIR/temp','log_dir'=>'$DIR/logs','enable_spellcheck'=>false];
P
python3 -c "import sqlite3;sqlite3.connect('rc.db').executescript(open('/usr/share/roundcube/SQL/sqlite.initial.sql').read())"
export ROUNDCUBE_CONFIG_DIR=$DIR/conf; phpserve /var/lib/roundcube/public_html
up
# Roundcube's first requests come at once, and one may find the inbox empty while dovecot indexes it for another.
await python3 -c "import imaplib;m=imaplib.IMAP4('127.0.0.1',$((PORT+1)));m.login('ann','$PASS');m.select(readonly=True);m.logout()"
echo "$URL/ ann $PASS"
