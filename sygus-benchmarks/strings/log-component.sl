; The component that wrote a log line.
(set-logic SLIA)
(synth-fun log_component ((line String)) String
  ((Text String) (Num Int) (Test Bool))
  ((Text String (line "" " " ":" "]"
     (str.++ Text Text) (str.replace Text Text Text) (str.at Text Num) (str.substr Text Num Num)
     (str.from_int Num) (ite Test Text Text)))
   (Num Int (0 1 2 (- 1) (+ Num Num) (- Num Num)
     (str.len Text) (str.to_int Text) (str.indexof Text Text Num) (ite Test Num Num)))
   (Test Bool ((= Num Num) (str.prefixof Text Text) (str.suffixof Text Text) (str.contains Text Text)))))
(constraint (= (log_component "[WARN] disk: 91% full") "disk"))
(constraint (= (log_component "[INFO] net: link up") "net"))
(constraint (= (log_component "[ERROR] auth: bad token") "auth"))
(constraint (= (log_component "[DEBUG] scheduler: idle") "scheduler"))
(check-synth)
